"""The page around the contents. No text of a user's passes through Bokeh or the template."""

import json
from importlib import import_module, resources
from string import Template


class Frame:
    """An empty Bokeh plot, with the scripts that fill it."""

    def __init__(self) -> None:
        try:
            import_module("openTSNE")
            from bokeh import embed, models, plotting
            from bokeh.resources import Resources
        except ImportError as error:
            raise ImportError("The explorer's page needs sklattn's extra 'explore'.") from error
        pan, zoom = models.PanTool(), models.WheelZoomTool(speed=1 / 800)
        plot = plotting.figure(
            name="map",
            x_range=(0, 1),
            y_range=(0, 1),
            tools=[pan, zoom],
            active_drag=pan,
            active_scroll=zoom,
            toolbar_location=None,
            x_axis_location=None,
            y_axis_location=None,
            sizing_mode="stretch_both",
            min_border=0,
            outline_line_color=None,
            background_fill_color=None,
            border_fill_color=None,
        )
        plot.grid.visible = False
        columns: dict[str, list[float]] = {name: [] for name in ("x", "y", "size", "colour")}
        points = models.ColumnDataSource(data=columns, name="points")
        plot.scatter("x", "y", size="size", fill_color="colour", line_color=None, source=points)
        library = Resources(mode="inline", components=["bokeh"], log_level="error").render_js()
        self._parts = {"library": library, "plot": json.dumps(embed.json_item(plot))}

    def filled(self, contents: str) -> str:
        """Return the page for `contents`, which is JSON."""
        files = {name: _read(f"{name}.js") for name in ("map", "panel")} | {
            "style": _read("page.css")
        }
        return Template(_read("page.html")).substitute(self._parts | files, contents=contents)


def _read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
