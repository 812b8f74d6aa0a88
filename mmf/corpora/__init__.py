"""The corpora that recipes use, one module each, and the open benchmark built from them."""
