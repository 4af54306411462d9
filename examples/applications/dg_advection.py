"""A discontinuous Galerkin operator of degree 3 on tetrahedra. Random numbers stand in for a mesh."""

import numpy as np
from workflow import check_and_tune, load, normal, random, read_options

options = read_options(__doc__)
elements, nodes, nodes_of_face = int(50_000 * options.size), 20, 10
face_nodes = 4 * nodes_of_face

u = normal(elements, nodes, dtype=np.float64)
velocity = normal(elements, 3, dtype=np.float64)
diff = normal(3, nodes, nodes, dtype=np.float64)
lift = normal(nodes, face_nodes, dtype=np.float64)
inflow = np.minimum(normal(elements, face_nodes, dtype=np.float64), 0)
nearby = np.arange(elements)[:, None] + random.integers(-500, 500, (elements, 4))
neighbour = np.repeat(nearby % elements, nodes_of_face, axis=1).astype(np.int32)
inner_node = random.integers(nodes, size=face_nodes, dtype=np.int32)
outer_node = random.integers(nodes, size=(elements, face_nodes), dtype=np.int32)

flux = inflow * (u[neighbour, outer_node] - u[:, inner_node])
expected = flux @ lift.T - np.einsum("er,rij,ej->ei", velocity, diff, u, optimize=True)

arrays = {"u": u, "velocity": velocity, "diff": diff, "lift": lift, "inflow": inflow}
arrays |= {"neighbour": neighbour, "inner_node": inner_node, "outer_node": outer_node}
check_and_tune(load("dg_advection.tw"), arrays, expected, 1e-14, options)
