# In MB: churns through 200, leaks 30, and holds 50 more for a while.
MB = 1_000_000
SIZE = 5000

def churn
  (200 * MB / SIZE).times { ("x" * SIZE).clear }
end

def leak
  Array.new(30 * MB / SIZE) { "x" * SIZE }
end

def hold
  Array.new(50 * MB / SIZE) { "x" * SIZE }.each(&:clear).size
end

churn
$leaked = leak
hold
puts "done"
$stdout.flush
exit!(3)
