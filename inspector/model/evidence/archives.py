"""What is known of an archive that was read as a folder."""

from enum import StrEnum

# These reasons are stored in snapshots and compared, so their wording must stay.
PATH_ESCAPES = "its path leads out of the archive"
LINK_ESCAPES = "a link that leads out of the archive"
NAME_REPEATED = "the archive has this name more than once, and programs differ in which they use"


class ArchiveKind(StrEnum):
    """What made an archive, as far as its contents show."""

    NPM = "npm"
    WHEEL = "wheel"
    SDIST = "sdist"
    NUGET = "nuget"
    MCPB = "mcpb"
    CONTAINER = "container"
    OTHER = "other"
