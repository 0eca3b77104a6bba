"""Readers of other tools' formats.

Each module has a function `parse_project(text)`, which fills a `ParsedNetwork` and passes it to
`importer.project_builder.build_project`. `formats.detection` selects the module.
"""
