"""A map as AnnData, laid out as scanpy and ehrapy expect."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from undercoded.atlas.layout.graph import Neighbours, as_sparse
from undercoded.compute.arrays import Floats
from undercoded.errors import UndercodedError


def require_anndata() -> Any:
    try:
        import anndata
    except ImportError as error:
        raise UndercodedError(
            "Export to AnnData needs undercoded's extra named anndata."
        ) from error
    return anndata


def as_anndata(model: Any, values: Floats, graph: Neighbours, weight: Floats) -> Any:
    """Numbers go in `X` with their gaps, and categories in `obs`. `graph` indexes the same rows."""
    anndata = require_anndata()
    import pandas as pd

    is_number = np.array([not column.is_category for column in model.columns_])
    obs = {
        column.name: pd.Categorical.from_codes(
            np.nan_to_num(values[:, j], nan=-1).astype(int), column.levels
        )
        for j, column in enumerate(model.columns_)
        if column.is_category
    }
    obs = {f"{name}_input" if name == "cluster" else name: each for name, each in obs.items()}
    obs["cluster"] = pd.Categorical(model.labels_).rename_categories(str)
    obs["almost_no_data"] = model.almost_no_data_
    is_other = graph.row != np.arange(len(values))[:, None]
    distances = as_sparse(graph.distance * is_other, graph.row)
    connectivities = as_sparse(weight / weight.max(axis=1, keepdims=True) * is_other, graph.row)
    for matrix in distances, connectivities:
        matrix.eliminate_zeros()
    return anndata.AnnData(
        X=values[:, is_number],
        obs=pd.DataFrame(obs, index=np.arange(len(values)).astype(str)),
        var=pd.DataFrame(index=[c.name for c in model.columns_ if not c.is_category]),
        obsm={"X_phate" if model.embedding == "phate" else "X_diffmap": model.embedding_.copy()},
        obsp={
            "distances": csr_matrix(distances),
            "connectivities": csr_matrix(connectivities.maximum(connectivities.T)),
        },
        uns={
            "neighbors": {
                "distances_key": "distances",
                "connectivities_key": "connectivities",
                "params": {"n_neighbors": graph.row.shape[1], "method": "undercoded"},
            }
        },
    )
