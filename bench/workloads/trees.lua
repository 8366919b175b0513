-- Builds and drops many binary trees, beside one that lasts.
local function build(depth)
  if depth == 0 then return {} end
  return { build(depth - 1), build(depth - 1) }
end

local function count(tree)
  if not tree[1] then return 1 end
  return 1 + count(tree[1]) + count(tree[2])
end

local lasting = build(16)
local nodes = 0
for depth = 4, 16, 4 do
  for _ = 1, 1 << (19 - depth) do
    nodes = nodes + count(build(depth))
  end
end
print(nodes, count(lasting))
