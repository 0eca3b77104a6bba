"""The analysis registry's entries, one module each.

To add an analysis, add a module here with a subclass of `base.Analysis`, decorated with
`registry.register_analysis`. Every module in this package is imported when the window opens, so it
must import `core.analysis` and `core.reports` lazily, and quote its result type in its base class.
"""
