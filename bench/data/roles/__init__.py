"""The one place that decides what each column, variable and folder level is for.

A flag outranks a name, and a name outranks the values. Each decision is noted with its evidence.
Where two readings are plausible, or what could hold features or people would go unused, reading
stops with the flags that settle it.

Tables (``face_rows``) and files of arrays (``variables``) go the same way: ``ledger`` follows the
flags and the names, ``features`` finds a table's faces, and ``columns`` hands out what is left.
``paths`` reads file names. Pair lists and scores share the ledger: ``pair_rows`` finds the two
sides, ``truth`` which pairs are of one person, and ``score_columns`` the systems.
"""
