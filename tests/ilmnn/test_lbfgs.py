import numpy as np
from scipy.optimize import LbfgsInvHessProduct, rosen, rosen_der

from ilmnn._solver.descent import LBFGS, Point


def test_directions_equal_scipys_two_loop_recursion():
    def function(x):
        return Point(x, rosen(x), rosen_der(x), rosen(x))

    optimiser, points = LBFGS(), [function(np.linspace(0.5, 1.2, 15))]
    for _ in range(14):
        points.append(optimiser.step(function, points[-1]))
    assert optimiser.count == 14
    s = np.diff([point.x for point in points[-11:]], axis=0)
    y = np.diff([point.gradient for point in points[-11:]], axis=0)
    # scipy starts from the identity, so the usual initial scale goes into y.
    scale = s[-1] @ y[-1] / (y[-1] @ y[-1])
    expected = -scale * LbfgsInvHessProduct(s, scale * y).matvec(points[-1].gradient)
    np.testing.assert_allclose(optimiser._direction(points[-1]), expected, rtol=1e-6)
