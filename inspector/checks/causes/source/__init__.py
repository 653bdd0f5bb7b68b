"""Why a server differs from its source folder."""
