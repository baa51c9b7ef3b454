"""Taking several samples from a dataset or an array at once."""

from errmatrix import BugReport, Misuse, case, wrong
from errmatrix.strategies import SizeFrom2

SUBSET = "torch.utils.data.Subset"
IMPORT = "from torch.utils.data import Subset, TensorDataset"
LIST_BY_LIST = "list indices must be integers or slices, not list"


@case(
    "index/subset/list-of-positions",
    operation=SUBSET,
    kind="index",
    cause="A subset is given a list of positions, as it is where a BatchSampler is the loader's sampler.",
    is_valid=True,
    devices=["cpu"],
    link=BugReport("pytorch#37409", "refused", says=LIST_BY_LIST, from_program=True, open_on="2020-04-28"),
)
def list_of_positions(samples: SizeFrom2) -> Misuse:
    script = f"""
        {IMPORT}
        dataset = TensorDataset(torch.arange({samples}))
        subset = Subset(dataset, list(range({samples})))
        (batch,) = {wrong("subset", "dataset")}[[1, 0]]
    """
    return Misuse(script, actual="batch.tolist()", expected=[1, 0])


@case(
    "index/subset/slice-of-nested",
    operation=SUBSET,
    kind="index",
    setting="nested",
    cause="A subset of a subset is sliced, as after a training set was split again for validation.",
    is_valid=True,
    devices=["cpu"],
    link=BugReport("pytorch#59512", "refused", says=LIST_BY_LIST, from_program=True),
)
def slice_of_nested(samples: SizeFrom2) -> Misuse:
    script = f"""
        {IMPORT}
        dataset = TensorDataset(torch.arange({samples}))
        training = Subset(dataset, list(range({samples})))
        validation = Subset({wrong("training", "dataset")}, [1, 0])
        (batch,) = validation[:]
    """
    return Misuse(script, actual="batch.tolist()", expected=[1, 0])


@case(
    "index/tensor-as-index/vector-of-one-position",
    operation="torch.Tensor.__index__",
    kind="index",
    setting="one position",
    cause="A NumPy array is indexed by a vector of one position, which offers itself as an integer, so the batch "
    "dimension is lost.",
    is_valid=True,
    note="NumPy asks an index for an integer first. Its own vectors decline, and a tensor of one element does not.",
    devices=["cpu"],
    link=BugReport("pytorch#20697", "wrong-result", release="1.1", from_program=True),
)
def vector_of_one_position(features: SizeFrom2) -> Misuse:
    script = f"""
        observations = np.zeros((2, {features}))
        positions = torch.tensor({wrong([1], [1, 0])})
        batch = observations[positions]
    """
    return Misuse(script, actual="batch.shape", expected=f"(len(positions), {features})")
