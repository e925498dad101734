"""File readers, each registered under the extensions that it reads."""

import dakit

_READERS = {
    "text:Text": ["csv", "tsv", "txt", "dat", "asc"],
    "matlab:Matlab": ["mat"],
    "numpy_files:Npy": ["npy"],
    "numpy_files:Npz": ["npz"],
}


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    for reader, extensions in _READERS.items():
        for extension in extensions:
            registry.readers.add(extension, f"{__name__}.{reader}")
