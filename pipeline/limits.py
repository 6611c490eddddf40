"""Input past these is refused before it is read. Each is well above real use."""

from pipeline.errors import UserError

IMAGE_PIXELS = 150_000_000
IMAGE_FILE_BYTES = 10**9
ZIP_BYTES = 10**9  # unpacked; Omniglot's hold under 10 MB
PICKLE_BYTES = 4 * 10**9  # miniImageNet's largest has 1.1 GB
EPISODE_IMAGES = 50_000
SCORED_EPISODES = 10_000_000


def require_bytes(what: object, size: int, limit: int) -> None:
    if size > limit:
        raise UserError(
            f"{what} takes {size / 1e9:,.2f} GB, over the limit of {limit / 1e9:g} GB for such a "
            "file. Remove or replace it."
        )
