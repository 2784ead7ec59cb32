# The same highway driving on the native engine: much faster, and part of the plain install.
extends: md_macro
env:
  engine: native
