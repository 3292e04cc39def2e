"""The explorer in real JupyterLab."""

import subprocess
import sys

from playwright.sync_api import expect

from lab import notebook, open_tab
from samples import EXAMPLE, ROOT

expect.set_options(timeout=120_000)  # a first run compiles


def test_a_session_with_the_explorer(tmp_path):
    install = ["install", "-q", "--no-build-isolation", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run(
        [sys.executable, "-m", "pip", *install, ROOT / "plugins" / "glmselect-example"], check=True
    )
    (tmp_path / "short.csv").write_text("y,x\n1,2\n3\n4,5\n")
    code = "import glmselect as gs\ngs.explore()"
    with notebook(tmp_path, code, environment={"PYTHONPATH": str(tmp_path / "site")}) as page:
        app = page.locator(".glmselect")

        def upload(path):
            with page.expect_file_chooser() as chooser:
                app.get_by_role("button", name="Upload").click()
            chooser.value.set_files(path)

        upload(tmp_path / "short.csv")
        expect(app.get_by_role("alert")).to_contain_text("Line 3 of short.csv has 1 field")
        upload(EXAMPLE)
        expect(app).to_contain_text("2 terms, criterion")
        expect(app.locator("svg").first).to_be_visible()

        app.get_by_label("Interactions").check()
        expect(app).to_contain_text("3 terms, criterion")
        app.get_by_label("Penalty").select_option("bic")
        expect(app).to_contain_text("penalty bic")
        expect(app).not_to_contain_text(" 3 terms, criterion")

        app.get_by_label("Penalty").select_option("ric")
        expect(app).to_contain_text("penalty ric")
        expect(app.get_by_text("strictness")).to_be_visible()

        app.get_by_label("Search").select_option("exhaustive")
        expect(app.get_by_role("alert")).to_contain_text("An exhaustive search would fit")
        app.get_by_label("limit").fill("9" * 120)
        page.keyboard.press("Enter")
        app.get_by_role("button", name="Cancel").click()
        expect(app).to_contain_text("Cancelled.")

        app.get_by_label("Search").select_option("forward")  # only runs if the last has stopped
        expect(app).to_contain_text("search forward")
        open_tab(page, "Code")
        expect(app.locator("pre")).to_contain_text("penalty='ric'")
