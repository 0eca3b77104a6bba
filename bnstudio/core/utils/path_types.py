"""The type of a file system path in signatures."""

import os

type PathLike = str | os.PathLike[str]
