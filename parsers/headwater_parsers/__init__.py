"""Text in, claims out. Pure: no network, no database and no import of the server."""
