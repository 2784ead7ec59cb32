# The same highway driving on MetaDrive's vehicles alone: faster, and part of the plain install.
env:
  type: md_macro
  engine: bullet
