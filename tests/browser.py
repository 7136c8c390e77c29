"""Headless Chromium, on a dashboard's page."""

import os
import shutil

import pytest
from selenium import webdriver


class Browser:
    def __init__(self, width=1440, height=900):
        program, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
        if not (program and driver):
            pytest.skip("install chromium and chromium-driver")
        options = webdriver.ChromeOptions()
        options.binary_location = program
        # No name resolves, so the page works as it would with no network.
        flags = ["--headless", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        flags += ["--disable-dev-shm-usage", "--hide-scrollbars"]
        for flag in flags + ["--no-sandbox"] * (os.geteuid() == 0):  # its sandbox does not start as root
            options.add_argument(flag)
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(driver))
        self.resize(width, height)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def text(self, selector):
        return self.value(f"document.querySelector('{selector}')?.innerText ?? ''")

    @property
    def tone(self):
        return self.value("document.body.dataset.tone")

    def curve(self, source, column):
        return self.value(f"Array.from(Bokeh.documents[0]?.get_model_by_name('{source} source').data.{column} ?? [])")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()
