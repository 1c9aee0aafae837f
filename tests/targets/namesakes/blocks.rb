def work
  2.times { i = 0; i += 1 while i < 2_000_000 }
  1.times { i = 0; i += 1 while i < 2_000_000 }
end

work
