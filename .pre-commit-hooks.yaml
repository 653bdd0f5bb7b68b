- id: skills-inspector
  name: Verify Agent Skills
  description: Checks a folder of skills as a host would. `args` takes the options of `verify`, and the folder.
  language: python
  entry: skills-inspector verify
  args: [skills]
  pass_filenames: false
  # A deleted file breaks links too, and pre-commit matches no pattern against one.
  always_run: true
