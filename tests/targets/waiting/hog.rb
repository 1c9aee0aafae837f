# As hog.py.
def cpu_time
  Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
end

def crunch
  goal = cpu_time + 0.6
  (1..10_000).inject { |a, b| a ^ b } while cpu_time < goal
end

def serve
  sleep 0.001 until $is_over
end

threads = Array.new(3) { Thread.new { serve } }
crunch
$is_over = true
threads.each(&:join)
