"""Finding a trained model by preset name or folder, without importing torch."""

import hashlib
from pathlib import Path

from senlight_affect.errors import InputError
from senlight_configs.loading import suggestion

SHIPPED = Path(__file__).parent / "models"
DEFAULT_MODEL = "smollm2-135m"
MANIFEST = "injection.json"
WEIGHTS = "injection.safetensors"


def model_folder(name: str | Path, manifest: str = MANIFEST) -> Path:
    """`manifest` is the file that marks the kind of model wanted."""
    if (Path(name) / manifest).is_file():
        return Path(name)
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{manifest}"))
    if str(name) in shipped:
        return SHIPPED / name
    if Path(name).is_dir():
        raise InputError(f"{name} has no {manifest}; if its training was cut short, run `senlight train` again")
    raise InputError(f"{str(name)!r} is neither a run folder nor a shipped model; {suggestion(str(name), shipped)}")


def weights_digest(folder: Path) -> str:
    return hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()[:16]
