"""A real JupyterLab on the loopback address, and a headless Chromium that drives it."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
OFFLINE = ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
OFFLINE += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]


@contextmanager
def notebook(folder, code, theme="JupyterLab Light", environment=None):
    """A page with one cell of code, which has been run."""
    browser_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser_path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)], metadata=kernel)
    nbformat.write(book, folder / "n.ipynb")
    themes = folder / "settings" / "@jupyterlab" / "apputils-extension"
    themes.mkdir(parents=True)
    (themes / "themes.jupyterlab-settings").write_text(json.dumps({"theme": theme}))
    (themes / "notification.jupyterlab-settings").write_text(json.dumps({"fetchNews": "false"}))
    homes = ("JUPYTER_RUNTIME", "JUPYTER_CONFIG", "JUPYTER_DATA", "JUPYTERLAB_WORKSPACES")
    variables = {f"{home}_DIR": str(folder / "home") for home in homes} | (environment or {})
    variables |= {
        "JUPYTERLAB_SETTINGS_DIR": str(folder / "settings"),
        "JUPYTER_TOKEN": secrets.token_hex(),
    }
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--ip=127.0.0.1",
        "--port=0",
        *OFFLINE,
    ]
    command += ["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=os.environ | variables, stderr=log)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=browser_path, args=QUIET)
            page = browser.new_page(viewport={"width": 1500, "height": 1050})
            page.set_default_timeout(120_000)
            page.goto(f"{_address(folder)}lab/tree/n.ipynb?token={variables['JUPYTER_TOKEN']}")
            page.get_by_text("| Idle").wait_for()
            page.keyboard.press("Control+b")  # hides the file browser
            page.locator(".jp-Notebook .cm-content").first.click()
            page.keyboard.press("Control+Enter")
            yield page
    finally:
        server.terminate()
        server.wait(30)


def _address(folder):
    for _ in range(600):
        time.sleep(0.1)
        for file in folder.glob("home/jpserver-*.json"):
            if file.stat().st_size:
                return json.loads(file.read_text())["url"]
    raise TimeoutError((folder / "log").read_text())


def open_tab(page, title):
    page.locator(".glmselect .lm-TabBar-tab:visible", has_text=title).first.click()
