#include "report/flame/assets.h"

const char svg_css[] = {
#include "report/flame/svg.css.inc"
};
const char svg_js[] = {
#include "report/flame/svg.js.inc"
};
const char page_html[] = {
#include "report/flame/page.html.inc"
};
const char page_css[] = {
#include "report/flame/page.css.inc"
};
const char page_js[] = {
#include "report/flame/page.js.inc"
};
