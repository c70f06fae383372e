const form = document.getElementById("filters");
const requirements = [...document.querySelectorAll(".requirement")];

function filter() {
  const { text, ...choices } = Object.fromEntries(new FormData(form));
  for (const requirement of requirements) {
    const chosen = Object.entries(choices).every(([key, value]) => !value || requirement.dataset[key] === value);
    requirement.hidden = !chosen || !requirement.textContent.toLowerCase().includes(text.toLowerCase());
  }
  const shown = requirements.filter((requirement) => !requirement.hidden).length;
  document.getElementById("shown").value = `${shown} of ${requirements.length}`;
}

function choose(choices) {
  form.reset();
  for (const [name, value] of Object.entries(choices)) form.elements[name].value = value;
  filter();
}

function reveal(hash) {
  const requirement = requirements.find(({ id }) => `#${encodeURIComponent(id)}` === hash);
  if (requirement) {
    choose({});
    requirement.open = true;
  }
}

form.hidden = false;
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
for (const cell of document.querySelectorAll("#matrix a")) cell.addEventListener("click", () => choose(cell.dataset));
for (const link of document.querySelectorAll("#failures a")) link.addEventListener("click", () => reveal(link.hash));
filter();
reveal(location.hash);
