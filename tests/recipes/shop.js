// The Node server of docs/recipes.md. A request for /report blocks its event loop.
const http = require('http');

function sortOrders(count) {
	return Array.from({ length: count }, Math.random).sort((a, b) => a - b);
}

function buildReport() {
	return String(sortOrders(300000).length);
}

http.createServer(function onRequest(request, response) {
	response.end(request.url === '/report' ? buildReport() : 'ok');
}).listen('shop.sock');
