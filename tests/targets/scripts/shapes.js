// Stacks of known shapes: `node shapes.js SECONDS NAME...` runs each for that much CPU time.
const fs = require("fs");
const vm = require("vm");
const zlib = require("zlib");
const threads = require("worker_threads");

const seconds = threads.isMainThread ? Number(process.argv[2]) : threads.workerData;
let sink = 0;

function cpu() {
    const used = process.cpuUsage();
    return (used.user + used.system) / 1e6;
}

function repeat(work) {
    for (const end = cpu() + seconds; cpu() < end;) work();
}

// Each step waits for a multiplication, so that every copy that is inlined runs equally fast.
function burn(count = 30000) {
    let x = sink;
    for (let i = 0; i < count; i++) x = (Math.imul(x, x) + i) & 0xffffff;
    sink = x;
}

function heavy(x) { for (let i = 0; i < 600; i++) x = Math.imul(x, x) + i & 0xffffff; return x; }
function medium(x) { for (let i = 0; i < 300; i++) x = Math.imul(x, x) + i & 0xffffff; return x; }
function light(x) { for (let i = 0; i < 100; i++) x = Math.imul(x, x) + i & 0xffffff; return x; }
function parts(x) { return light(medium(heavy(x))); }

function a3(x) { return x * 3 & 0xffff; }
function a2(x) { return a3(x) + a3(x + 1); }
function a1(x) { return a2(x) + a2(x + 2); }
function b3(x) { return x * 5 & 0xffff; }
function b2(x) { return b3(x) + b3(x + 1); }
function b1(x) { return b2(x) + b2(x + 2); }
function both(x) { for (let i = 0; i < 2000; i++) sink = a1(x) ^ b1(x); }

class Cart {
    constructor() { burn(); }
    total() { burn(); }
    static empty() { return new Cart(); }
}
const Anonymous = class { pattern = /[}'"]/; get size() { burn(); return `${{}}`; } };
function Legacy() {}
Legacy.prototype.total = function () { burn(); };

function descend(depth) { return depth ? descend(depth - 1) + 1 : (burn(300000), 0); }
function größe_計算_𠀀() { burn(); }
function byValue(a, b) { burn(300); return a - b; }
function under_a() { burn(3000); }
function under_b() { burn(3000); }
function inWorker() { repeat(burn); }

const shapes = {
    split() { repeat(() => { for (let i = 0; i < 500; i++) sink = parts(sink); }); },
    methods() {
        repeat(() => Cart.empty().total());
        repeat(() => new Anonymous().size);
        repeat(() => new Legacy().total());
    },
    lines() {
        repeat(function inLines() {
            burn(90000); // three parts
            burn(30000); // one part
        });
    },
    recursion() { repeat(() => descend(2000)); },
    unicode() { repeat(größe_計算_𠀀); },
    callback() { repeat(() => Array.from({length: 100}, (_, i) => i * 37 % 101).sort(byValue)); },
    native() { repeat(function squeeze() { zlib.deflateSync(Buffer.from(String(shapes.methods).repeat(2000))); }); },
    pattern() { repeat(function match() { sink += /(a|b)*c/.test("ab".repeat(300)); }); },
    garbage() {
        const kept = [];
        repeat(function allocate() { for (let i = 0; i < 20000; i++) kept[i * 7 % 99991] = {i, list: [i]}; });
    },
    worker() { new threads.Worker(__filename, {workerData: seconds, execArgv: process.execArgv}); },
    // Types change, so that optimised code is thrown away again and again.
    chains() {
        let round = 0;
        repeat(() => {
            both([1, 1.5, "2", {valueOf: () => 3}][round++ % 64 < 60 ? 0 : round % 4]);
            if (round % 16 == 0) globalThis.gc?.();
        });
    },
    // New code takes the addresses of old code that looks just like it.
    churn() {
        let round = 0;
        repeat(() => {
            const name = "ab"[round++ % 2];
            const made = vm.runInThisContext(`(function made_${name}(under) {
                for (let i = 0; i < 200; i++) under(); // ${round}
            })`);
            for (let i = 0; i < 3; i++) made(name == "a" ? under_a : under_b);
            if (round % 2) globalThis.gc?.();
        });
    },
    waits() { (function napping() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000); })(); },
    forever() {
        fs.writeSync(1, "ready\n");
        for (;;) shapes.split();
    },
};

if (threads.isMainThread)
    for (const name of process.argv.slice(3)) shapes[name]();
else
    inWorker();
