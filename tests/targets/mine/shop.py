"""A Django application whose slow function spends all its time in the framework."""
import time

import django
from django.conf import settings
from django.http import HttpResponse
from django.template import Context, Engine
from django.test import Client
from django.urls import path

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], MIDDLEWARE=[
    "django.middleware.security.SecurityMiddleware", "django.middleware.common.CommonMiddleware"])
django.setup()


def price_tag(cents):
    return Engine().from_string("{{ cents|floatformat:2 }} EUR").render(Context({"cents": cents}))


def cart(request):
    return HttpResponse(" ".join(map(price_tag, range(20))))


urlpatterns = [path("cart", cart)]
end = time.process_time() + 1
while time.process_time() < end:
    Client().get("/cart")
