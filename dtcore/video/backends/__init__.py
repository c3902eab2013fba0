"""One module for each way of storing frames. Each opens its files as a `Recording`."""
