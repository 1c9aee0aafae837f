function leaf(n) { let sum = 0; for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0; return sum; }
function caller() { return leaf(100000); }
for (let i = 0; i < 1500; i++) caller();
