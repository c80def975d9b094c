"""Which representation and which distance find the right face best?"""
