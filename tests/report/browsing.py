"""Reads and works a page that the fixture `visit` has opened."""

PHONE = {"width": 360, "height": 740}


def drawn(page):
    page.locator("body[aria-busy=false]").wait_for()
    return page


def choose(page, **choices):
    for name, value in choices.items():
        page.select_option(f"select[name={name}]", value)
        drawn(page)


def rows_of(page, section, table=0):
    """The cells' texts, by heading."""
    grid = page.locator(f"#{section} .scroll table").nth(table)
    headings, *rows = grid.evaluate("t => [...t.rows].map(r => [...r.cells].map(c => c.textContent))")
    return [dict(zip(headings, row, strict=True)) for row in rows]


def marks(within, selector):
    """The datum that Vega drew each mark from, with the mark's looks."""
    return within.locator(selector).evaluate_all("""marks => marks.map(({__data__: item}) => (
        {...(item.datum ?? item.items[0].datum), stroke: item.stroke, opacity: item.opacity,
         fillOpacity: item.fillOpacity, shape: item.shape, left: item.x}))""")


def text_faults(page):
    """Texts in charts that overprint, leave their chart, or are too small to read."""
    return page.evaluate("""[...document.querySelectorAll("svg")].flatMap((svg) => {
      const frame = svg.getBoundingClientRect(), scale = frame.width / svg.viewBox.baseVal.width;
      const texts = [...svg.querySelectorAll("text")]
        .filter((text) => text.textContent && text.getAttribute("opacity") !== "0");
      const boxes = texts.map((text) => text.getBoundingClientRect());
      const hits = (a, b) => a.left + 2 < b.right && b.left + 2 < a.right
        && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
      return texts.filter((text, i) => boxes[i].left < frame.left - 1 || boxes[i].right > frame.right + 1
        || scale * parseFloat(getComputedStyle(text).fontSize) < 11
        || boxes.slice(0, i).some((box) => hits(box, boxes[i]))).map((text) => text.textContent);
    })""")
