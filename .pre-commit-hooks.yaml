- id: valfw-lint
  name: valfw lint
  description: Check valfw suites, datasets and known failures.
  # In the project's own environment, since it imports the project's operators.
  language: system
  entry: valfw lint
  files: \.ya?ml$
  pass_filenames: false
