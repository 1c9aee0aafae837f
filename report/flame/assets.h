/* The scripts and styles that go into pages. The build makes them from the files of these names. */
#pragma once

extern const char svg_css[], svg_js[], page_html[], page_css[], page_js[];
