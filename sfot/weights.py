"""The folder of networks that SFOT_WEIGHTS names. This module imports nothing heavy."""

import hashlib
from pathlib import Path

from sfot.errors import ErrorKind, SfotError

BUILT_IN = Path(__file__).with_name("vision") / "weights"
MAX_BYTES = 20_000_000  # of one file; the built-in ones have under 1 MB


def read_weights(folder: Path | None) -> dict[str, bytes]:
    """The networks that replace the built-in ones, by their files' names."""
    if folder is None:
        return {}
    known = sorted(path.name for path in BUILT_IN.glob("*.onnx"))
    try:
        # Archives made on a Mac hold a hidden twin of each file.
        paths = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".onnx" and path.name[0] != ".")
        if not paths:
            raise weights_error(f"{folder} holds none of {', '.join(known)}")
        for path in paths:
            if path.name not in known:
                raise weights_error(f"{path} is named as none of {', '.join(known)}")
            if path.stat().st_size > MAX_BYTES:
                raise weights_error(f"{path} is larger than {MAX_BYTES // 10**6} MB")
        return {path.name: path.read_bytes() for path in paths}
    except OSError as error:
        raise weights_error(f"cannot read {error.filename}: {error.strerror}") from None


def weights_digest(folder: Path | None) -> str | None:
    """What a result reports of the folder, wherever that lies."""
    return digest_of(read_weights(folder))


def digest_of(files: dict[str, bytes]) -> str | None:
    parts = (name.encode() + hashlib.sha256(content).digest() for name, content in files.items())
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12] if files else None


def weights_error(cause: str) -> SfotError:
    """No chunk is to blame, and each will work once the folder is mended."""
    return SfotError(ErrorKind.DEPENDENCY, f"SFOT_WEIGHTS: {cause}")
