"""Packs stores into zip files."""

import zipfile


def zip_store(store, path, *, deflate=False, folder=""):
    method = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for file in sorted(store.rglob("*")):
            archive.write(file, folder + str(file.relative_to(store)))
    return path
