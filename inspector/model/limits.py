"""Resource limits. At a limit, the inspector stops, names the limit and marks the result incomplete."""

KIB = 1024
MIB = 1024 * KIB

MESSAGE_BYTES = 128 * MIB
JSON_DEPTH = 128
PAGES = 20_000
EMPTY_PAGES = 200
ENTRIES = 200_000
CLIENT_CHECK_PAGES = 5  # a client check compares only this many pages, and says so
TENANT_SKILLS = 200  # of one tenant, that another tenant requests
TENANT_REPEATS = 20  # differing results of one method, that are requested again
DIRECTORY_DEPTH = 32
DIRECTORY_CHILDREN = 20_000
FOLDER_LINKS = 64
MENTIONS = 200
LOOSE_REQUESTS = 5_000  # to find skills that are plain resources or prompts
DIRECT_REQUESTS = 24  # of the missing items, this many are requested by their URIs
STARTUP_LOG_LINES = 250
FRONTMATTER_BYTES = 1 * MIB
FRONTMATTER_DEPTH = 64
FRONTMATTER_VALUES = 100_000
LINK_CHECK_BYTES = 1 * MIB

ARCHIVE_BYTES = 2048 * MIB  # packed, and also expanded
ARCHIVE_MEMBERS = 200_000
ARCHIVE_EXPANSION = 200  # times the packed size
ARCHIVE_SMALL_BYTES = 16 * MIB  # any archive may expand this far
ARCHIVE_SKILL_BYTES = 512 * MIB  # of all its skills' files, which are held in memory
DRAFT_ARCHIVES = 50  # of one index
DRAFT_ARCHIVE_MEMBERS = 2000
DRAFT_ARCHIVE_BYTES = 64 * MIB  # expanded
SITE_REQUESTS = 20_000  # for the files that one index lists
SITE_BYTES = 2048 * MIB
SITE_GIVEN_UP = 24  # files that time out or are too large, after which no more are requested

# Of the samples that look for differing replicas. The report says what they left out.
SAMPLE_PAGES = 10  # of the listing, in one sample
SAMPLE_ENTRIES = 120_000  # in one round of samples
SAMPLE_ENTRIES_AT_ONCE = 20_000
SAMPLE_REQUESTS = 8  # in one sample: this many for suspect replies, and as many for another version's files
SAMPLE_BYTES = 4 * MIB  # of the suspect files in one sample

# At one of these limits, a search of git's history reports what it skipped.
GIT_SECONDS = 60
GIT_COMMITS = 100_000
GIT_RENAMES = 32  # of one file
GIT_SEARCH_BYTES = 1024 * MIB
GIT_OUTPUT_BYTES = MESSAGE_BYTES + 1 * MIB  # of one command

# The search for an edit: how many bytes it may hash, and the largest file that it searches.
EDIT_SEARCH_FILE = 2432 * MIB
EDIT_SEARCH_RUN = 10 * EDIT_SEARCH_FILE
EDIT_SEARCH_BYTES = 1 * MIB

# At one of these limits, a recording reports what it skipped.
RECORDED_MESSAGE_BYTES = 24 * MIB  # a file of 16 MiB fits, in base64
RECORDED_LOG_BYTES = 1 * MIB  # this limit and the next two are per connection
RECORDED_BODIES_BYTES = 56 * MIB
RECORDED_CONNECTION_BYTES = 64 * MIB
RECORDING_ROTATION_BYTES = 64 * MIB  # the next connection starts a new file
RECORDING_BYTES = 256 * MIB
RECORDED_CONNECTIONS = 50  # only the latest connections get a timeline

# Further reads wait while this many listed bytes are in transit.
BYTES_IN_FLIGHT = 32 * MIB

# These limits truncate what is shown, with a notice. All bytes are still verified.
PREVIEW_BYTES = 256 * KIB
SEARCH_LINES = 10_000
SEARCH_LINES_PER_FILE = 200
REPLY_SHOWN_BYTES = 2 * MIB
DIFF_BYTES = 4 * MIB

# The console drops its oldest replies beyond either of these limits.
REPLIES_KEPT = 100
REPLIES_KEPT_BYTES = 64 * MIB
