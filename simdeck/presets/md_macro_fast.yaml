# The same highway driving on the native engine: much faster, and part of the plain install.
env:
  type: md_macro
  engine: native
