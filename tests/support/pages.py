"""Finding one's way round the console, in Playwright."""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def visit(page, view):
    page.get_by_role("navigation").get_by_text(view, exact=True).click()
    page.get_by_role("heading", name=view, level=1).wait_for()
