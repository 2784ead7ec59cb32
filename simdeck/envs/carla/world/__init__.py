"""One episode's actors, sensors and lights on the server."""
