"""The mixability constant (van Erven, Reid and Williamson, 2012).

It is the reciprocal of the risk's sharpness: the supremum, over points and directions, of its
second derivative divided by that of the Shannon entropy.
"""

from symloss.geometry.mixability.constant import depends_on_classes, mixability

__all__ = ["depends_on_classes", "mixability"]
