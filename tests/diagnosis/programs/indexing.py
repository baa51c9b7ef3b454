"""Each operation of the table of parameters with its last valid index and the next."""

import json
import sys

import torch
import torch.nn.functional as F
import torchvision

sys.path.insert(0, sys.argv[1])
from inside.parameters import INDEXING, ranges_of
from inside.watcher.indices import check

x, t = torch.ones(3, 5), torch.tensor
one, rows, image = torch.ones(1, 5), torch.ones(1, 3), torch.ones(3, 4, 6, 6)
box = lambda at: t([[float(at), 0, 0, 2, 2]])  # noqa: E731
pooled = lambda dims, at: (torch.ones(1, 1, *[1] * dims), torch.full((1, 1, *[1] * dims), at), 2)  # noqa: E731
# The function, its last valid index, and its arguments for an index.
CALLS = {
    "index_select": (torch.index_select, 2, lambda at: (x, 0, t([at]))),
    "gather": (torch.gather, 2, lambda at: (x, 0, t([[at]]))),
    "index_add": (torch.index_add, 2, lambda at: (x, 0, t([at]), one)),
    "index_copy": (torch.index_copy, 2, lambda at: (x, 0, t([at]), one)),
    "index_reduce": (torch.index_reduce, 2, lambda at: (x, 0, t([at]), one, "prod")),
    "scatter": (torch.scatter, 2, lambda at: (x, 0, t([[at]]), x)),
    "scatter_add": (torch.scatter_add, 2, lambda at: (x, 0, t([[at]]), x)),
    "scatter_reduce": (torch.scatter_reduce, 2, lambda at: (x, 0, t([[at]]), x, "sum")),
    "index_fill": (torch.index_fill, 4, lambda at: (x, 1, t([at]), 0)),
    "select": (torch.select, 4, lambda at: (x, 1, at)),
    "take": (torch.take, 14, lambda at: (x, t([at]))),
    "put": (torch.put, 14, lambda at: (x, t([at]), t([1.0]))),
    "embedding": (F.embedding, 2, lambda at: (t([at]), x)),
    "embedding_bag": (F.embedding_bag, 2, lambda at: (t([[at]]), x)),
    "cross_entropy": (F.cross_entropy, 2, lambda at: (rows, t([at]))),
    "nll_loss": (F.nll_loss, 2, lambda at: (rows, t([at]))),
    "__getitem__": (torch.Tensor.__getitem__, 4, lambda at: (x, (slice(None), [at]))),
    "__setitem__": (torch.Tensor.__setitem__, 4, lambda at: (x, (..., at), 1)),
    **{
        f"max_unpool{dims}d": (getattr(F, f"max_unpool{dims}d"), 2**dims - 1, lambda at, dims=dims: pooled(dims, at))
        for dims in (1, 2, 3)
    },
    **{
        name: (getattr(torchvision.ops, name), 2, lambda at: (image, box(at), 2))
        for name in ("roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool")
    },
    "narrow": (torch.narrow, 3, lambda at: (x, 0, at, 0)),
    "index_put": (torch.index_put, 2, lambda at: (x, (t([at]),), one)),
    "multi_margin_loss": (F.multi_margin_loss, 2, lambda at: (rows, t([at]))),
    "multilabel_margin_loss": (F.multilabel_margin_loss, 2, lambda at: (rows, t([[at, -1, 0]]))),
    "one_hot": (F.one_hot, 2, lambda at: (t([at]), 3)),
    "ctc_loss": (F.ctc_loss, 2, lambda at: (torch.ones(4, 1, 3), t([[at]]), [4], [1])),
    "take_along_dim": (torch.take_along_dim, 4, lambda at: (x, t([[at]]), 1)),
    "unravel_index": (torch.unravel_index, 5, lambda at: (t([at]), (2, 3))),
    "_pack_padded_sequence": (torch._pack_padded_sequence, 3, lambda at: (torch.ones(3, 1), t([at]), False)),
    "searchsorted": (torch.searchsorted, 2, lambda at: (torch.ones(3), torch.ones(1), {"sorter": t([0, 1, at])})),
    "segment_reduce": (torch.segment_reduce, 3, lambda at: (torch.ones(3), "sum", {"offsets": t([0, at])})),
    "sparse_coo_tensor": (torch.sparse_coo_tensor, 4, lambda at: (t([[0], [at]]), t([1.0]), (3, 5))),
    "sparse_csr_tensor": (torch.sparse_csr_tensor, 4, lambda at: (t([0, 1]), t([at]), t([1.0]), (1, 5))),
    "sparse_csc_tensor": (torch.sparse_csc_tensor, 4, lambda at: (t([0, 1]), t([at]), t([1.0]), (5, 1))),
}


def split(arguments):
    return (arguments[:-1], arguments[-1]) if isinstance(arguments[-1], dict) else (arguments, {})


answers = {}
for name in INDEXING:
    function, last, arguments = CALLS[name]
    args, keywords = split(arguments(last))
    function(*args, **keywords)
    valid, wrong = (check(ranges_of(f"torch.nn.functional.{name}", *split(arguments(at)))) for at in (last, last + 1))
    answers[name] = [last + 1, valid and valid.facts, wrong and [wrong.value, wrong.bound]]
print(json.dumps(answers))
