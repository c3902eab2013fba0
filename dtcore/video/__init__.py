"""Reading and writing video, cutting it into patches, and finding labelled collections."""
