"""Which calls put a tensor on a device, and which arguments have to stay on the host."""

import re

# These take `device=`. Whatever is computed from their results follows them to the device.
FACTORIES = re.compile(
    r"torch\.(?:tensor|as_tensor|asarray|scalar_tensor|zeros|ones|full|eye|empty(?:_strided|_permuted)?"
    r"|a?range|(?:lin|log)space|rand(?:n|int|perm)?|tri[lu]_indices|from_file|sparse_\w+_tensor|[a-z]+_window"
    r"|fft\.r?fftfreq|nested\.(?:as_)?nested_tensor|signal\.windows\.\w+|Generator)"
)
# With numbers for its mean and deviation, `torch.normal` is a factory too; with tensors it refuses `device=`.
SIZED_FACTORY = "torch.normal"
# These give a tensor on the host and take no `device=`, so their result is moved.
HOST_FACTORIES = re.compile(
    r"torch\.(?:from_numpy|frombuffer|(?:utils\.dlpack\.)?from_dlpack"
    r"|(?:Float|Double|Half|BFloat16|Byte|Char|Short|Int|Long|Bool)?Tensor)"
    r"|torchvision\.(?:transforms\.(?:v2\.)?functional\.(?:to_tensor|pil_to_tensor|to_image)|io\.(?:read|decode)_image)"
)
# These give a module, whose parameters are moved.
LAYERS = re.compile(
    r"torch\.nn\.(?!Parameter$|Buffer$|Uninitialized)[A-Z]\w+|torchvision\.ops\.[A-Z]\w+|torchvision\.models\.[a-z]\w+"
)
# By the call's last name: the place and the keywords of an argument that torch wants on the host.
HOST_ARGUMENTS = {
    "pack_padded_sequence": (1, ("lengths",)),
    "unpad_sequence": (1, ("lengths",)),
    "PackedSequence": (1, ("batch_sizes",)),
    "tensor_split": (1, ("tensor_indices_or_sections", "indices", "sections")),
    "set_rng_state": (0, ("new_state",)),
    "decode_image": (0, ("input",)),
    "decode_png": (0, ("input",)),
    "decode_jpeg": (0, ("input",)),
    "decode_gif": (0, ("input",)),
    "decode_webp": (0, ("input",)),
    "encode_png": (0, ("input",)),
}
# Methods that need their tensor on the host, and NumPy's functions that read their first argument there.
HOST_METHODS = ("numpy", "apply_")
HOST_READERS = ("numpy.asarray", "numpy.array")
# Methods and attributes of a tensor that give something else.
NOT_TENSORS = frozenset(
    [
        "tolist",
        "item",
        "numpy",
        "size",
        "shape",
        "stride",
        "numel",
        "dim",
        "ndim",
        "dtype",
        "device",
        "storage",
        "untyped_storage",
        "data_ptr",
    ]
)
