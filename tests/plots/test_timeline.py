from matplotlib.figure import Figure

from dtcore import Event, plots


def test_each_event_is_one_bar_and_an_open_one_runs_to_the_edge(tmp_path):
    events = [
        Event("fire", 60, None, 0.6, None),
        Event("<b>$", 90, None, 0.7, None),
        Event("fire", 60, 120, 0.9, (1, 2, 3, 4)),
    ]
    ax = plots.timeline(events, duration=600, ax=Figure().subplots())
    bars = [[tuple(p.get_extents().intervalx) for p in row.get_paths()] for row in ax.collections]
    assert (bars, ax.get_xlabel()) == ([[(1.5, 10)], [(1, 2)]], "Minutes")

    plots.write_report(page := tmp_path / "events.html", events)
    assert "2 events." in page.read_text()
    assert "<td>&lt;b&gt;$</td>" in page.read_text()
    plots.write_report(page, [])
    assert "There were none." in page.read_text()
