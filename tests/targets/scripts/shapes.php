<?php
// Stacks of known shapes: `php shapes.php SECONDS NAME...` runs each for that much CPU time.
namespace Shop;

function cpu() {
    $used = getrusage();
    return $used["ru_utime.tv_sec"] + $used["ru_stime.tv_sec"] + ($used["ru_utime.tv_usec"] + $used["ru_stime.tv_usec"]) / 1e6;
}

function repeat($work) {
    for ($end = cpu() + $GLOBALS["seconds"]; cpu() < $end;) $work();
}

function burn($count = 10000) {
    for ($i = 0, $x = 0; $i < $count; $i++) $x = ($x * 31 + $i) & 0xffffff;
}

function heavy() { burn(60000); }
function medium() { burn(30000); }
function light() { burn(10000); }
function parts() { heavy(); medium(); light(); }
function split() { repeat(parts(...)); }

class Cart {
    function __construct() { burn(); }
    function total() { burn(); }
    static function create() { return new Cart(); }
}

function methods() {
    repeat(fn() => Cart::create()->total());
    $nameless = new class { function size() { burn(); } };
    repeat(fn() => $nameless->size());
}

function inLines() {
    burn(9000); // three parts
    burn(3000); // one part
}
function lines() { repeat(inLines(...)); }

function descend($depth) { $depth ? descend($depth - 1) : burn(100000); }
function recursion() { repeat(fn() => descend(2000)); }

function größe_計算_𠀀() { burn(); }
function unicode() { repeat(größe_計算_𠀀(...)); }

function byValue($a, $b) { burn(100); return $a - $b; }
function callback() {
    repeat(function () {
        $list = array_map(fn($i) => $i * 37 % 101, range(0, 100));
        usort($list, byValue(...));
    });
}

function produce() { for ($i = 0; $i < 10; $i++) { burn(); yield $i; } }
function relay() { yield from produce(); }
function passOn() { yield from relay(); }
function generators() { repeat(function () { foreach (passOn() as $_); }); }

function inFiber() { for (;;) { burn(); \Fiber::suspend(); } }
function fibers() {
    $fiber = new \Fiber(inFiber(...));
    $fiber->start();
    repeat(fn() => $fiber->resume());
}

function garbage() {
    repeat(function () { for ($i = 0; $i < 20000; $i++) { $cycle = new \stdClass; $cycle->self = $cycle; } });
}

function under_a() { burn(3000); }
function under_b() { burn(3000); }

// New code takes the addresses of old code that looks just like it.
function churn() {
    $round = 0;
    repeat(function () use (&$round) {
        $name = "ab"[$round++ % 2];
        file_put_contents("made_$name.php", "<?php Shop\\under_$name();");
        include "./made_$name.php";
    });
}

function waits() { usleep((int) ($GLOBALS["seconds"] * 1e6)); }

function forever() {
    echo "ready\n";
    for (;;) split();
}

$seconds = (float) ($argv[1] ?? $_GET["seconds"]);
foreach (isset($argv[1]) ? array_slice($argv, 2) : [$_GET["shape"]] as $name) ("Shop\\$name")();
