"""The empty crop as people meet it: inside a transform, under `ImageFolder` and a `DataLoader`."""

from errmatrix import Call, Misuse, cases, either, wrong

DATALOADER = "torch.utils.data.DataLoader"
LOADERS = [
    Call("dataloader", DATALOADER, "DataLoader(dataset)"),
    # Forked workers need no `if __name__ == "__main__"`, and can take a lambda.
    Call("dataloader-workers", DATALOADER, 'DataLoader(dataset, num_workers=1, multiprocessing_context="fork")'),
]


@cases(
    "pil/{}/empty-crop",
    LOADERS,
    kind="size",
    side="empty",
    argument="image",
    setting="cropped",
    cause="A transform crops a white image to nothing and resizes it; where nothing raises, the batch is all black.",
    fix="Check each box against the image before cropping, and skip empty ones.",
    link="https://github.com/python-pillow/Pillow/issues/4517",
    note="Older releases raised through a bug in fromarray, which Pillow mended on purpose. No check was removed.",
    alone=True,
)
def empty_crop(call: Call) -> Misuse:
    script = f"""
        root = tempfile.mkdtemp()
        os.mkdir(os.path.join(root, "class"))
        Image.new("RGB", (4, 4), "white").save(os.path.join(root, "class", "white.png"))
        crop = transforms.Lambda(lambda image: Image.fromarray(np.array(image)[{wrong("3:1", "1:3")}]))
        transform = transforms.Compose([crop, transforms.Resize((2, 2)), transforms.ToTensor()])
        dataset = ImageFolder(root, transform)
        next(iter({call()}))
    """
    return Misuse(script, argument="obj array size", value=either((4, 0), (0, 4, 3)), bound="non-empty")
