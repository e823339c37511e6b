"""The plugin's options and settings. The `valfw` command offers the same, without their prefix."""

# Each is `--valfw-NAME` and the ini setting `valfw_NAME`; `valfw run` takes it as `--NAME`.
OPTIONS = {
    "mode": ("MODE", "precommit, nightly, all (those two), huge or exhaustive."),
    "seed": ("N|random", "The seed of the data and of `sample` (default 0)."),
    "shard": ("I/N", "Run part I of N, counting from 1."),
    "timeout": ("S", "Seconds for each call of a kernel."),
    "report_json": ("FILE", "Write the JSON report."),
    "save": ("FOLDER", "Save each failure's inputs, result and reference there, as .npz."),
}
# These may be repeated. Their ini settings are lists, with the name given here.
LISTS = {
    "backend": ("B", "backends", "A backend's name, a Python file or a module."),
    "known": ("FILE", "known", "A known-failures file."),
}
PATHS = {
    "suites": "Files and folders of suites; this turns valfw on.",
    "datasets": "Folders of datasets (default: datasets).",
    "modules": "Files and modules with operators or fixtures.",
}
_LIST_SETTINGS = [setting for _, setting, _ in LISTS.values()]
SETTINGS = [f"valfw_{name}" for name in (*OPTIONS, *_LIST_SETTINGS, *PATHS)]
NO_SHRINK = "Do not confirm and shrink failures."
