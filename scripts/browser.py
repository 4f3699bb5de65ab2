"""Find a Chromium for Playwright. Run as a script, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright


def installed():
    """The path in HOPLENS_CHROMIUM, or a browser on PATH; None leaves the choice to Playwright."""
    names = os.environ.get("HOPLENS_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=installed(), args=["--disable-quic", "--disable-sync"])


def install():
    with sync_playwright() as playwright:
        if installed() or Path(playwright.chromium.executable_path).exists():
            return
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.call(["apt-get", "update", "-qq"])
        if subprocess.call(["apt-get", "install", "-y", "-qq", "chromium"]) == 0:
            return
    subprocess.check_call([sys.executable, "-m", "playwright", "install", "chromium"])


if __name__ == "__main__":
    install()
