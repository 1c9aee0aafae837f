# A method, blocks, recursion, a callback from C and a named thread.
class Counter
  def add(rounds)
    total = i = 0
    total += (i += 1) * i while i < rounds
    total
  end
end

def descend(depth)
  depth > 0 ? descend(depth - 1) : 20.times { Counter.new.add(80_000) }
end

def work
  Thread.current.name = "worker"
  (1..20).sort_by { |n| Counter.new.add(80_000 + n) }
end

descend(2)
Thread.new { work }.join
