"""One function a rule: read files, call the library, write a file.

Each module has a `run(out, ...)`, whose other arguments come from the job that `plan` made.
"""
