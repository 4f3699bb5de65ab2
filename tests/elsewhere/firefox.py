"""The core of the page's tests, in Firefox. It and geckodriver must be on PATH."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

import hoplens as hl


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def until(self, condition):
        return WebDriverWait(self.driver, 30, 0.05).until(lambda _: condition())

    def find(self, selector):
        self.until(lambda: self.driver.execute_script("return document.body.getAttribute('aria-busy') == 'false'"))
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        self.until(lambda: self.find(selector).is_enabled() and self.find(selector).is_displayed())
        self.find(selector).click()

    def enter(self, selector, text):
        self.find(selector).send_keys(webdriver.Keys.CONTROL, "a")
        self.find(selector).send_keys(text, webdriver.Keys.ENTER)

    def shows(self, selector, text):
        return self.until(lambda: text in self.find(selector).get_attribute("textContent"))

    def download(self, selector, name):
        self.click("#download")
        self.click(selector)
        self.until(lambda: (self.downloads / name).exists() and (self.downloads / name).stat().st_size)
        return self.downloads / name


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setenv("HOPLENS_WORK", str(tmp_path / "work"))
    options = webdriver.FirefoxOptions()
    for argument in "-headless", "--width=1280", "--height=760":
        options.add_argument(argument)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    explorer = hl.explore(block=False)
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"))) as driver:
        driver.get(explorer.address)
        yield Page(driver, tmp_path)
    explorer.close()


def test_rounds_and_the_lesson(page):
    page.click("[data-id='3']")
    assert page.shows("#numbers", "(3 + 2 + 1 + 2) / 4 = 2")
    page.click("#pass")
    assert page.shows("#variance", "0.306")
    for step, selector, text in (3, "#working", "1/8 of node 1"), (5, "#working", "29/18"), (9, "#relu", "= [1, 0]"):
        page.click(f"#lesson-steps li:nth-child({step}) button")
        assert page.shows(selector, text)
    page.click("#lesson-next")
    page.click("#train")
    assert page.shows("#gcn-score", "Test accuracy")


def test_typing_drawing_and_a_reload(page):
    page.click("#new")
    assert page.shows("#caption", "Click to add")
    for _ in range(2):
        page.click("#add-node")
    page.enter("#value", "1,5")
    ends = [page.find(f"[data-id='{name}']") for name in "10"]
    webdriver.ActionChains(page.driver).drag_and_drop(*ends).perform()
    assert page.shows("#numbers", "(1.5 + 0) / 2 = 0.75")
    page.driver.refresh()
    assert page.shows("#caption", "2 nodes, 1 edge")


def test_files_in_and_out(page, tmp_path):
    (tmp_path / "e.csv").write_text("source,target\na,b\n")
    (tmp_path / "n.csv").write_text("id,p,q\na,0,1\nb,4,1\n")
    page.click("#open")
    page.find("#picker").send_keys(f"{tmp_path / 'n.csv'}\n{tmp_path / 'e.csv'}")
    page.click("#read")
    assert page.shows("#variance", "4.000")
    Select(page.find("#aggregate")).select_by_value("max")
    picture = page.download("[data-picture=figure][data-format=png]", "e-p-max-round-0-figure.png")
    assert picture.read_bytes().startswith(b"\x89PNG")
    page.driver.get(page.download("[data-file=page]", "e-page.html").as_uri())
    page.click("#pass")
    assert page.shows("#variance", "0.000")
