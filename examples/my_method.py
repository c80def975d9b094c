"""A plug-in file.

python -m bench run --plugin examples/my_method.py --rep upper_face --metric minkowski
"""

import numpy as np
from scipy.spatial.distance import cdist

import bench


@bench.representation(images=True)
def upper_face(images: np.ndarray, share: float = 0.6) -> np.ndarray:
    """The top of each image, as if the mouth were masked."""
    return images[:, : round(share * images.shape[1])]


@bench.metric
def minkowski(queries: np.ndarray, gallery: np.ndarray, p: float = 1.5) -> np.ndarray:
    """The Minkowski distance of order p."""
    return cdist(queries, gallery, "minkowski", p=p)
